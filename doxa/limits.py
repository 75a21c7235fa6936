"""The limits on what one request may bring. Each is set above what labs really have."""

UPLOAD_BYTES = 512 * 2**20
UNPACKED_BYTES = 2 * 2**30
TABLE_ROWS = 20_000_000
TABLE_COLUMNS = 20_000
TABLE_CELLS = 200_000_000
TABLE_FILES = 20_000
UNPACKED_RATIO = 200  # Times the packed size, for what unpacks to more than 64 MB.
OPENING_BYTES = 4 * 2**30  # The memory for opening a workbook, or an SPSS or Stata file.
OPENING_SECONDS = 120

JSON_BYTES = 64 * 2**20  # Parsed JSON takes many times its size in memory.
FIELD_BYTES = 8 * 2**20
FORM_PARTS = 10_000
PARAMETER_DEPTH = 8
SWEEP_POINTS = 100
SWEEP_ROWS = 50_000_000  # Points × input rows.
UNFINISHED_JOBS = 1_000  # For each token.
WAIT_SECONDS = 60
