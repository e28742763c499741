TableChangeStatement
  = "CREATE"i __ creation:TableWords table:TableName rest:(
      model:("LIKE"i __ @TableName / Open "LIKE"i __ @TableName Close) { return { kind: 'create table like', model }; }
    / columns:(!(Open QueryStart) @Identifiers)? clauses:TableClauses ("AS"i __)? query:Query {
        return { kind: 'create table as', columns, clauses, query };
      }
  ) { return { ...rest, table, ...creation }; }
  / "ALTER"i __ "TABLE"i __ table:TableName rest:(
      "SWAP"i __ "WITH"i __ other:Name { return { other, force: false, properties: [] }; }
    / "REPLACE"i __ "WITH"i __ "TABLE"i __ other:Name properties:TableProperties? force:Force {
        return { other, force, properties: properties ?? [] };
      }
  ) { return { kind: 'replace table', table, ...rest }; }
  / "ALTER"i __ "TABLE"i __ table:TableName !PartitionChange changes:TableChange|1.., Comma| { return { kind: 'alter table', table, changes: changes.flat() }; }
  / "CREATE"i __ "UNIQUE"i __ "INDEX"i __ { refuse('A UNIQUE index (for upserts, make a table with a PRIMARY KEY)'); }
  / "CREATE"i __ "INDEX"i __ IfNotExists Name IndexOptions "ON"i __ table:TableName columns:SortColumns IndexOptions {
    return { kind: 'alter table', table, changes: [{ kind: 'hint', columns }] };
  }
  / ("DROP"i __ "INDEX"i __ IfExists / "BUILD"i __ "INDEX"i __) Name "ON"i __ table:TableName PartitionNames? {
    return { kind: 'alter table', table, changes: [] };
  }
  / "RENAME"i __ "TABLE"i __ table:TableName "TO"i __ to:TableName {
    if (to.database && to.database !== table.database) refuse('Moving a table to another database (name the same one on both sides)');
    return { kind: 'alter table', table, changes: [{ kind: 'rename table', newName: to.name }] };
  }
  / "RECOVER"i __ "TABLE"i __ table:TableName newName:("AS"i __ @Name)? { return { kind: 'recover table', table, newName }; }

TableChange
  = PartitionChange { error('partitions are changed in an ALTER TABLE of their own'); }
  / ("ADD"i / "DROP"i / "RENAME"i) __ "CONSTRAINT"i __ { refuse("Altering a table's CONSTRAINT"); }
  / ("DISABLE"i / "ENABLE"i) __ "KEYS"i __ { return []; }
  / "ADD"i __ "INDEX"i __ IfNotExists Name columns:SortColumns IndexOptions { return { kind: 'hint', columns }; }
  / "ADD"i __ "ROLLUP"i __ rollups:Rollup|1.., Comma| { return { kind: 'hint', columns: rollups.flat() }; }
  / "DROP"i __ ("INDEX"i / "ROLLUP"i) __ IfExists Name { return []; }
  / "RENAME"i __ ("INDEX"i / "ROLLUP"i) __ Name ("TO"i __)? Name { return []; }
  / partitioning:PartitionClause { return { kind: 'partition', partitioning }; }
  / "REMOVE"i __ "PARTITIONING"i __ { return { kind: 'partition' }; }
  / "ORDER"i __ "BY"i __ columns:Identifiers { return { kind: 'order', columns }; }
  / ("MODIFY"i __)? comment:CommentClause { return { kind: 'comment', comment }; }
  / "MODIFY"i __ ("COLUMN"i __)? name:Name comment:CommentClause { return { kind: 'comment column', name, comment }; }
  / "MODIFY"i __ "COLUMN"i __ column:ColumnDefinition (("FIRST"i / "AFTER"i) __ { refuse('Moving a column'); })? {
    return { kind: 'modify', column };
  }
  / "ENABLE"i __ "FEATURE"i __ ['"] "SEQUENCE_LOAD"i ['"] _ "WITH"i __ properties:TableProperties { return { kind: 'set', properties }; }
  / word:$("MODIFY"i / "CHANGE"i / "REPLACE"i / "SWAP"i / "ALTER"i / "ENABLE"i / "DISTRIBUTED"i __ "BY"i) __ { refuse(`ALTER TABLE ... ${word.toUpperCase()}`); }
  / "ADD"i __ !("PARTITION"i __) ("COLUMN"i __)? @(
      Open columns:ColumnDefinition|1.., Comma| Close { return columns.map((column) => ({ kind: 'add', column, place: null })); }
    / column:ColumnDefinition place:("FIRST"i __ { return { after: null }; } / "AFTER"i __ after:Name { return { after }; })? {
        return { kind: 'add', column, place };
      })
  / "DROP"i __ !("PARTITION"i __) ("COLUMN"i __)? name:Name { return { kind: 'drop', name }; }
  / "RENAME"i __ "COLUMN"i __ name:Name ("TO"i __)? newName:Name { return { kind: 'rename', name, newName }; }
  / "RENAME"i __ !PartitionWord (("TO"i / "AS"i) __)? newName:Name { return { kind: 'rename table', newName }; }
  / "SET"i __ properties:Properties { return { kind: 'set', properties }; }
