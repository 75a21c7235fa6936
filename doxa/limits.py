"""The limits on what one request may bring. Each is set above what labs really have."""

UPLOAD_BYTES = 512 * 2**20
UNPACKED_BYTES = 2 * 2**30
TABLE_ROWS = 20_000_000
