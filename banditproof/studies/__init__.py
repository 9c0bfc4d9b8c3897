"""Studies: grids of cells whose finished pieces are saved, so that work is never lost."""
