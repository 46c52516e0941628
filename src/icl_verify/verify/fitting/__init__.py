"""The report of `fit`: power laws in a table, group by group."""
