"""The one reader of images and slides, and annotation files."""
