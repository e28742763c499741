ExportStatement
  = "EXPORT"i __ "TABLE"i __ table:TableName partitions:PartitionNames? columns:Identifiers? where:Where? "TO"i __ uri:String
    properties:TableProperties? source:("WITH"i __ @LoadSource)? {
    const all = [...(properties ?? []), ...(source?.access ?? [])];
    return { kind: 'export table', table, partitions, columns, where, uri, properties: all, sql: text().trimEnd() };
  }
  / "INSERT"i __ "INTO"i __ "FILES"i __ properties:Properties &{ return properties.length > 0; }
    ("WITH"i __ "LABEL"i __ { refuse('A label on INSERT INTO FILES (EXPORT TABLE takes one)'); })? query:Query {
    return { kind: 'insert into files', properties, query };
  }
  / "INSERT"i __ "OVERWRITE"i __ "FILES"i __ properties:Properties &{ return properties.length > 0; } {
    refuse("INSERT OVERWRITE FILES (use INSERT INTO with 'delete_existing_files')");
  }
  / "SHOW"i __ "EXPORT"i __ database:("FROM"i __ @Name)? where:Where?
    orderBy:("ORDER"i __ "BY"i __ @LoadOrder|1.., Comma|)? limit:("LIMIT"i __ @Integer)? offset:("OFFSET"i __ @Integer)? {
    return { kind: 'show export', database, where, orderBy: orderBy ?? [], limit, offset: offset ?? 0 };
  }
  / "CANCEL"i __ "EXPORT"i __ database:("FROM"i __ @Name)? where:Where { return { kind: 'cancel export', database, where }; }

Outfile = &[Ii] "INTO"i __ "OUTFILE"i __ uri:String format:("FORMAT"i __ "AS"i __ @NameOrString)? properties:TableProperties?
  (("FROM"i / "FIELDS"i / "COLUMNS"i / "LINES"i / "CHARACTER"i) __ {
    refuse("MySQL's form of INTO OUTFILE (end the query with INTO OUTFILE 's3://...' FORMAT AS CSV PROPERTIES (...))");
  })? {
  return { uri, properties: [...(format === null ? [] : [['format', format]]), ...(properties ?? [])] };
}
