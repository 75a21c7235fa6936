"""Users' tables: how they are declared, read, checked and written."""
