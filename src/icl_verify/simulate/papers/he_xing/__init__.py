"""The models and experiments of He & Xing."""
