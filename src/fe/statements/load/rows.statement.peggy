RowChangeStatement = common:With? change:(Update / Delete / Merge) {
  // Its target is found again among the tables that it reads, by name.
  needsOwnCatalog = true;
  return { ...change, with: common ?? [] };
}

Update = "UPDATE"i __ ("IGNORE"i __ &Identifier { refuse('UPDATE IGNORE'); })? tables:TableReferences assignments:Assignments
  others:("FROM"i __ @TableReferences)? choice:RowChoice {
  if ((others || tables.kind === 'join') && (choice.limit || choice.orderBy.length > 0)) error('an UPDATE with a join takes no ORDER BY or LIMIT');
  return { kind: 'update', tables, assignments, others, ...choice };
}

Delete
  = "DELETE"i __ "FROM"i __ target:ChangedTable OneTarget using:("USING"i __ @TableReferences)? choice:RowChoice {
    if (using && (choice.limit || choice.orderBy.length > 0)) error('a DELETE with a join takes no ORDER BY or LIMIT');
    return { kind: 'delete', target, using, isAmongUsing: false, ...choice };
  }
  / "DELETE"i __ &Identifier table:TableName OneTarget "FROM"i __ using:TableReferences where:Where? {
    const target = { kind: 'table', table, alias: null };
    return { kind: 'delete', target, using, isAmongUsing: true, where, orderBy: [], limit: null };
  }

OneTarget = (Comma { refuse('A DELETE from several tables'); })?

ChangedTable = table:TableName partitions:PartitionNames? alias:TableAlias? {
  return { kind: 'table', table, partitions: partitions ?? undefined, alias };
}

RowChoice = where:Where? orderBy:OrderBy? limit:("LIMIT"i __ count:LimitValue { return { count, offset: null }; })? {
  return { where, orderBy: orderBy ?? [], limit };
}

Assignments = "SET"i __ @ColumnAssignment|1.., Comma|

ColumnAssignment = qualifier:Qualifier* name:Name "=" _ value:NewValue { return { qualifier, name, value }; }

NewValue = "DEFAULT"i __ !"(" { return { kind: 'default' }; } / Expression

Merge = "MERGE"i __ ("INTO"i __)? target:ChangedTable "USING"i __ source:TableFactor "ON"i __ on:Expression clauses:MergeClause+ {
  const isUnreachable = (clause, at) =>
    clauses.some((earlier, before) => before < at && !earlier.condition && (earlier.action === 'insert') === (clause.action === 'insert'));
  if (clauses.some(isUnreachable)) error('a WHEN clause without AND must be the last of its kind');
  return { kind: 'merge', target, source, on, clauses };
}

MergeClause
  = "WHEN"i __ "MATCHED"i __ condition:MergeCondition action:(
      "UPDATE"i __ assignments:Assignments { return { action: 'update', assignments }; }
    / "DELETE"i __ { return { action: 'delete' }; }
  ) { return { condition, ...action }; }
  / "WHEN"i __ "NOT"i __ "MATCHED"i __ ("BY"i __ ("TARGET"i __ / "SOURCE"i __ { refuse('WHEN NOT MATCHED BY SOURCE'); }))?
    condition:MergeCondition "INSERT"i __ columns:Identifiers? "VALUES"i __ Open values:NewValue|1.., Comma| Close {
    return { condition, action: 'insert', columns, values };
  }

MergeCondition = @("AND"i __ @Expression)? "THEN"i __
