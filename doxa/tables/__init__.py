"""Users' tables: how they are declared, read, checked and written.

An analysis declares its tables with columns.py, and refuses rows with checks.py. read.py takes each
table once through these stages. Each returns a new `Grid` (grid.py): columns of `Cells` (cells.py),
with the notes and the faults (faults.py) so far.

1. Open: formats/ gives a grid for each file or sheet, from its header down.
2. Find the table: exports.py and totals.py remove what surrounds the data. stack.py joins several
   files, and copies.py finds those that repeat another.
3. Select: matching.py and people.py find our columns among the user's, and rows.py keeps rows.
4. Reshape: wide.py and long.py give a row for each observation. answers.py and unlike.py tell a
   wide table's answers from its other columns. absent.py fills in or asks for what is lacking.
5. Convert: convert.py reads each column as its kind, with recode.py, categories.py, numbers.py and
   truth.py. doubts.py asks about codes (codes.py) and labels (labels.py). repeats.py joins rows
   of one id, and studies.py separate studies.
6. Settle names: spellings.py gives each name one spelling in all the tables.

finished.py then makes the DataFrame that an analysis gets.

options.py declares the user's options, choices.py sorts them by table, and unfitting.py refuses
those that fit nothing. tools.py lists what is peculiar to each survey or experiment tool.
"""
