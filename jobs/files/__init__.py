"""What jobs leave in their files/ folder, and the upkeep of the storage that packages share."""
