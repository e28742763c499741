QueryStatement = "SELECT"i __
