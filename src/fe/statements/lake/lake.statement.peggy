LakeStatement
  = "CREATE"i __ ("EXTERNAL"i __)? "CATALOG"i __ ifNotExists:IfNotExists name:NameOrString comment:CommentClause?
    ("WITH"i __ "RESOURCE"i __ { refuse('A catalog WITH RESOURCE'); })? "PROPERTIES"i __ properties:Properties {
    return { kind: 'create catalog', name, ifNotExists, comment: comment ?? '', properties };
  }
  / "DROP"i __ "CATALOG"i __ ifExists:IfExists name:Name { return { kind: 'drop catalog', name, ifExists }; }
  / "ALTER"i __ "CATALOG"i __ name:Name change:(
      "RENAME"i __ ("TO"i __ &Name)? newName:Name { return { newName }; }
    / "SET"i __ ("PROPERTIES"i __)? properties:Properties { return { properties }; }
    / "MODIFY"i __ "COMMENT"i __ comment:String { return { comment }; }
  ) { return { kind: 'alter catalog', name, ...change }; }
  / "SHOW"i __ @(
      "CATALOGS"i __ filter:ShowFilter { return { kind: 'show catalogs', filter }; }
    / "CREATE"i __ "CATALOG"i __ name:Name { return { kind: 'show create catalog', name }; }
    / "CATALOG"i __ !("RECYCLE"i __ "BIN"i __) name:Name { return { kind: 'show catalog', name }; }
  )
  / "REFRESH"i __ target:(
      "CATALOG"i __ catalog:Name { return { catalog }; }
    / "DATABASE"i __ @AnyDatabaseName
    / ("EXTERNAL"i __)? "TABLE"i __ @AnyTableName
  ) ("PROPERTIES"i __ Open ("'invalid_cache'" / '"invalid_cache"') _ "=" _ String Close)? { return { kind: 'refresh catalog', target }; }
  / ("SWITCH"i / "SET"i __ "CATALOG"i) __ name:NameOrString { return { kind: 'switch', name }; }
