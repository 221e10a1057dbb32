"""Keys and sealed stores: the vault and the gallery."""
