"""Liquid templates and conditions over one record."""
