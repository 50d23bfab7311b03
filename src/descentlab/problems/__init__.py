"""What any problem offers the loop; objectives; the built-in ones."""
