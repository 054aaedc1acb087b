"""The pages of this app's own models. The modules one level up are what every app builds its pages from."""
