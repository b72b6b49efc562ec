"""Refuses what a read-only transaction would let through. The transaction refuses the rest."""

import re

# Not /*! */, whose content MySQL runs, nor a comment inside another, which ends elsewhere in each dialect.
_LEAD = re.compile(r"(?:[\s(]|--(?:[ \t][^\r\n]*+)?\n|/\*(?![!M])(?:(?!/\*|\*/).)*+\*/)*+", re.DOTALL)
_READING = re.compile(r"(?:select|with|values|table)\b", re.IGNORECASE)
_INTO, _FILE = re.compile("into", re.IGNORECASE), re.compile(r"(?:outfile|dumpfile)\b", re.IGNORECASE)


def check_query(query: str) -> str:
    lead = _LEAD.match(query)
    if not _READING.match(query, lead.end() if lead else 0):
        raise ValueError("A query can only read, so it must start with SELECT or WITH. Put a space after --.")
    if _INTO.search(query) and _FILE.search(query):
        raise ValueError("A query can only read, so it cannot write into a file.")
    return query


def without_end(query: str) -> str:
    return query.rstrip("; \t\r\n")
