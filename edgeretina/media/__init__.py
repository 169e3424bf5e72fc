"""Pictures in and out: photographs, video, cameras, pipes, overlays."""
