"""Images as vectors: by their pixels, or by a pretrained network."""
