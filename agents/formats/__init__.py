"""The files that users keep: records, policies and spreadsheets, and how they are written."""
