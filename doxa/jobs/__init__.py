"""Jobs on a server: their records, their queue and their files."""
