"""Passes over records that are as they were when the source last applied them, and whose rows nothing has touched.

A run has the same result with and without this. Wherever that is in doubt, the input is read again.
"""
