"""What `import eros` offers. Nothing is public under this package's own name."""
