TableReferences = Enter tables:JoinedTable|.., Comma| Leave &{ return tables.length > 0; } {
  return tables.reduce((left, right) => ({ kind: 'join', type: 'inner', left, right }));
}

JoinedTable = head:TableFactor joins:JoinStep* { return joins.reduce((left, join) => ({ ...join, left }), head); }

JoinStep = natural:("NATURAL"i __)? type:JoinType JoinHint? right:TableFactor condition:JoinCondition? {
  if (natural && condition) error('a NATURAL join takes no ON or USING');
  if (!natural && !condition && type !== 'inner') error('this join needs ON or USING');
  return { kind: 'join', type, right, natural: natural !== null, ...condition };
}

JoinType
  = (("INNER"i / "CROSS"i) __)? "JOIN"i __ { return 'inner'; }
  / side:("LEFT"i / "RIGHT"i) __ test:("SEMI"i / "ANTI"i) __ "JOIN"i __ { return `${side} ${test}`.toLowerCase(); }
  / side:("LEFT"i / "RIGHT"i / "FULL"i) __ ("OUTER"i __)? "JOIN"i __ { return side.toLowerCase(); }
  / "STRAIGHT_JOIN"i __ { return 'inner'; }

// [shuffle], [broadcast] and the like choose how rows travel, never which rows result.
JoinHint = "[" _ Name "]" _

JoinCondition = "ON"i __ on:Expression { return { on }; } / "USING"i __ using:Identifiers { return { using }; }

TableFactor
  = Open inner:ParenthesizedTable Close alias:TableAlias? {
    if (alias && inner.kind !== 'derived') error('only a subquery in parentheses can have an alias');
    return alias ? { ...inner, alias } : inner;
  }
  / name:Identifier properties:Properties alias:TableAlias? {
    return { kind: 'function', name: name.toLowerCase(), properties, alias };
  }
  / &Identifier table:TableName partitions:PartitionNames? asOf:(&[Ff] "FOR"i __ @AsOf)? NoTableClause alias:TableAlias? NoTableClause {
    return { kind: 'table', table, alias, ...(partitions && { partitions }), ...(asOf && { asOf }) };
  }

AsOf = word:$("VERSION"i / "TIMESTAMP"i / "TIME"i / "SYSTEM_TIME"i) __ "AS"i __ "OF"i __ value:Expression {
  return { by: /version/i.test(word) ? 'version' : 'time', value };
}

NoTableClause = (&[LlTt] clause:$("LATERAL"i __ "VIEW"i / ("TABLESAMPLE"i / "TABLET"i) &(_ "(")) __ { refuse(clause.toUpperCase()); })?

// `((SELECT ...) UNION ...)` starts like a join in parentheses. It is read as one, then continued, to avoid backtracking.
ParenthesizedTable
  = &QueryStart query:Query { return { kind: 'derived', query, alias: null }; }
  / !QueryStart first:TableReferences tail:(&{ return first.kind === 'derived' && !first.alias; } @QueryTail)? {
    return tail ? { ...first, query: syntax.finishQuery(first.query, tail) } : first;
  }

TableAlias = name:("AS"i __ @Name / !("FULL"i __ ("OUTER"i / "JOIN"i) __) @Identifier) columns:Identifiers? {
  return { name, columns };
}
