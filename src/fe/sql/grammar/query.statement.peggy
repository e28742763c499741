QueryStatement
  = query:Query outfile:Outfile? locks:(!{ return outfile; } @ForUpdate)? UnsupportedClause? {
    if (outfile) return { kind: 'select into outfile', query, ...outfile };
    return { kind: locks ? 'select for update' : 'select', query };
  }
  / ("EXPLAIN"i / "DESCRIBE"i / "DESC"i) __ mode:(@("ANALYZE"i / "VERBOSE"i) __)? query:Query {
    return { kind: 'explain', mode: mode?.toLowerCase() ?? 'plan', query };
  }

ForUpdate = &[Ff] "FOR"i __ "UPDATE"i __ (option:$("OF"i / "NOWAIT"i / "SKIP"i __ "LOCKED"i) __ { refuse(`FOR UPDATE ${option.toUpperCase()}`); })?

UnsupportedClause = &[IiFfLl] clause:$("INTO"i !(__ "OUTFILE"i) / "FOR"i __ "SHARE"i / "LOCK"i __ "IN"i __ "SHARE"i __ "MODE"i) __ {
  refuse(`SELECT ... ${clause.toUpperCase()}`);
}

Query = Enter @query:UncountedQuery? Leave &{ return query; }

UncountedQuery = common:With? head:QueryTerm tail:QueryTail { return syntax.finishQuery(head, tail, common ?? []); }

QueryStart = ("SELECT"i / "WITH"i) !WordCharacter / "VALUES"i __ ("(" / "ROW"i)

With = "WITH"i __ recursive:("RECURSIVE"i __)? tables:CommonTable|1.., Comma| {
  return tables.map((table) => ({ ...table, recursive: recursive !== null }));
}

CommonTable = name:Identifier columns:Identifiers? "AS"i __ Open query:Query Close {
  return { alias: { name, columns }, query };
}

QueryTerm
  = Select
  / Open @Query Close
  / "VALUES"i __ rows:(("ROW"i __)? Open @Expressions Close)|1.., Comma| { return { kind: 'values', rows }; }

QueryTail = steps:(SetOperator QueryTerm)* orderBy:OrderBy? limit:Limit? {
  return { steps, orderBy: orderBy ?? [], limit };
}

SetOperator = word:("UNION"i / "INTERSECT"i / "EXCEPT"i / "MINUS"i) __ all:("ALL"i __ { return true; } / "DISTINCT"i __ { return false; })? {
  const op = word.toLowerCase();
  return { op: op === 'minus' ? 'except' : op, all: all ?? false };
}

Select
  = "SELECT"i __ distinct:SelectQuantifier? SelectModifier* items:SelectItem|1.., Comma|
    from:("FROM"i __ @("DUAL"i __ !"." { return null; } / TableReferences))?
    where:Where?
    groupBy:GroupBy?
    having:("HAVING"i __ @Expression)?
    windows:("WINDOW"i __ @(@Identifier "AS"i __ @WindowSpecification)|1.., Comma|)?
    qualify:("QUALIFY"i __ @Expression)? {
    return { kind: 'select', distinct: distinct ?? false, items, from, where, groupBy: groupBy ?? [], having, windows: windows ?? [], qualify };
  }

SelectQuantifier = "DISTINCT"i "ROW"i? __ { return true; } / "ALL"i __ { return false; }

// Results are never cached, and the order of joins is the optimizer's.
SelectModifier = &[Ss] ("SQL_NO_CACHE"i / "STRAIGHT_JOIN"i) __

Where = "WHERE"i __ @Expression

Replacement = value:Expression "AS"i __ name:Name { return { name, value }; }

SelectItem
  = qualifier:Qualifier* "*" _ except:("EXCEPT"i __ !(Open QueryStart) @Identifiers)?
    replace:("REPLACE"i __ Open @Replacement|1.., Comma| Close)? {
    return { kind: 'star', qualifier, except: except ?? [], ...(replace && { replace }) };
  }
  / item:WrittenExpression alias:("AS"i __ @NameOrString / Identifier / String)? {
    return { kind: 'expression', value: item.value, alias: alias && syntax.checkedName(alias), text: item.text };
  }

Qualifier "name" = ColumnCatalog? @Name "." _

// In `catalog.database.table.column`.
ColumnCatalog = &[id`] Catalog "." _ &(Name "." _ Name ".")

WrittenExpression = value:Expression { return { value, text: text().trimEnd() }; }

GroupBy = "GROUP"i __ "BY"i __ elements:GroupingElement|1.., Comma| rollup:("WITH"i __ "ROLLUP"i __)? {
  if (!rollup) return elements;
  if (elements.some((element) => element.kind !== 'key')) error('WITH ROLLUP takes plain keys');
  return [{ kind: 'rollup', values: elements.map((element) => element.value) }];
}

GroupingElement
  = word:("ROLLUP"i / "CUBE"i) __ Open values:Expressions Close { return { kind: word.toLowerCase(), values }; }
  / "GROUPING"i __ "SETS"i __ Open sets:GroupingSet|1.., Comma| Close { return { kind: 'sets', sets }; }
  / !(("ROLLUP"i / "CUBE"i) __ "(") values:GroupingSet { return values.length === 1 ? { kind: 'key', value: values[0] } : { kind: 'sets', sets: [values] }; }

GroupingSet = Open Close { return []; } / value:Expression { return value.kind === 'row' ? value.items : [value]; }

OrderBy = "ORDER"i __ "BY"i __ @OrderItem|1.., Comma|

OrderItem = value:Expression direction:(@("ASC"i / "DESC"i) __)? nulls:("NULLS"i __ @("FIRST"i / "LAST"i) __)? {
  const descending = direction?.toLowerCase() === 'desc';
  return { value, descending, nullsFirst: nulls ? nulls.toLowerCase() === 'first' : !descending };
}

Limit
  = "LIMIT"i __ offset:LimitValue Comma count:LimitValue { return { count, offset }; }
  / "LIMIT"i __ count:LimitValue offset:("OFFSET"i __ @LimitValue)? { return { count, offset }; }

LimitValue "number" = digits:$[0-9]+ __ { return { kind: 'number', text: digits }; } / Parameter
