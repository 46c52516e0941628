"""What really happens. This package knows no theorem."""
