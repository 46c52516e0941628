"""Where a quantity's numbers come from: experiments, tables and users' modules."""
