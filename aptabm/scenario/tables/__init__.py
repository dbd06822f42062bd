"""Turn inventories and other tables of text into columns of device fields."""
