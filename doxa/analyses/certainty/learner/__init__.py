"""The ideal learner of Boolean concepts, computed over truth tables in place of formulas.

An object is the integer whose bits are its features. A truth table is the integer whose bit o says
whether object o belongs to the concept.
"""
