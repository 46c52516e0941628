"""A user's own claims, measurements and modules, through the same engines as the papers'."""
