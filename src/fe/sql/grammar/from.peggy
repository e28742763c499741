TableReferences = Enter tables:JoinedTable|.., Comma| Leave &{ return tables.length > 0; } {
  return syntax.joinByCommas(tables);
}

JoinedTable = TableSource (LateralView / JoinStep)*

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

TableFactor = table:TableSource views:LateralView* { return syntax.joinAll(table, views); }

LateralView = "LATERAL"i __ "VIEW"i __ outer:("OUTER"i __)? name:Name call:GeneratorArguments table:Identifier? columns:("AS"i __ @ViewColumns)? {
  const right = { kind: 'generator', name: name.toLowerCase(), ...call, alias: { name: table ?? '', columns }, isView: true };
  return { kind: 'join', type: outer ? 'left' : 'inner', right };
}

// After a comma, a name that more follows is another table's.
ViewColumns = first:Name rest:(Comma @Identifier ![(.] !("AS"i __) !Identifier)* { return [first, ...rest]; }

GeneratorName "function" = @name:Identifier &"(" &{ return syntax.namesGenerator(name); }

GeneratorCall = name:GeneratorName call:GeneratorArguments { return { kind: 'generator', name: name.toLowerCase(), ...call }; }

GeneratorArguments
  = pairs:Properties {
    const args = pairs.map(([, text]) => (/^-?\d+$/.test(text) ? { kind: 'number', text } : { kind: 'null' }));
    return { args, argumentNames: pairs.map(([name]) => name) };
  }
  / Open args:(@(@Name "=>" _)? @Expression)|1.., Comma| Close {
    const names = args.map(([name]) => name ?? '');
    return { args: args.map(([, value]) => value), ...(names.some(Boolean) && { argumentNames: names }) };
  }

TableSource
  = ("LATERAL"i __)? call:("TABLE"i _ Open @GeneratorCall Close / GeneratorCall) alias:TableAlias? { return { ...call, alias }; }
  / Open inner:ParenthesizedTable Close alias:TableAlias? {
    if (alias && inner.kind !== 'derived') error('only a subquery in parentheses can have an alias');
    return alias ? { ...inner, alias } : inner;
  }
  / "LATERAL"i _ "(" { refuse('A LATERAL subquery'); }
  / name:Identifier properties:Properties alias:TableAlias? {
    return { kind: 'function', name: name.toLowerCase(), properties, alias };
  }
  / &Identifier table:AnyTableName partitions:PartitionNames? asOf:(&[Ff] "FOR"i __ @AsOf)? NoTableClause alias:TableAlias? NoTableClause {
    return { kind: 'table', table, alias, ...(partitions && { partitions }), ...(asOf && { asOf }) };
  }

AsOf = word:$("VERSION"i / "TIMESTAMP"i / "TIME"i / "SYSTEM_TIME"i) __ "AS"i __ "OF"i __ value:Expression {
  return { by: /version/i.test(word) ? 'version' : 'time', value };
}

NoTableClause = (&[Tt] clause:$(("TABLESAMPLE"i / "TABLET"i) &(_ "(")) __ { refuse(clause.toUpperCase()); })?

// `((SELECT ...) UNION ...)` starts like a join in parentheses. It is read as one, then continued, to avoid backtracking.
ParenthesizedTable
  = &QueryStart query:Query { return { kind: 'derived', query, alias: null }; }
  / !QueryStart first:TableReferences tail:(&{ return first.kind === 'derived' && !first.alias; } @QueryTail)? {
    return tail ? { ...first, query: syntax.finishQuery(first.query, tail) } : first;
  }

TableAlias = name:("AS"i __ @Name / !("FULL"i __ ("OUTER"i / "JOIN"i) __) @Identifier) columns:Identifiers? {
  return { name, columns };
}
