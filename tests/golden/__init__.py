"""Golden scores, which guard the version numbers in the store's keys.

A key holds no source text, so a change of results must come with a new version. `recorded.json`
has what each part gave, and under which versions. `python -m tests.golden` writes it anew, but
refuses other results under the same versions.
"""
