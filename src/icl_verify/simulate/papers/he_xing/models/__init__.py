"""The networks that the papers study."""
