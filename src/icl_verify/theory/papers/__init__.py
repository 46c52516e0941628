"""One module or folder for each built-in paper. The catalog finds whatever is here."""
