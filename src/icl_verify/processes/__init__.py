"""How work is shared between this process and its helpers."""
