LoadStatement
  = "LOAD"i __ "LABEL"i __ label:TableName Open inputs:LoadInput|1.., Comma| Close
    "WITH"i __ source:LoadSource
    properties:TableProperties? comment:CommentClause? {
    return { kind: 'broker load', label, inputs, ...source, properties: properties ?? [], comment: comment ?? '' };
  }
  / "SHOW"i __ "LOAD"i __ word:$("WARNINGS"i / "PROFILE"i) __ { refuse(`SHOW LOAD ${word.toUpperCase()} (SHOW LOAD gives the error)`); }
  / "SHOW"i __ stream:("STREAM"i __)? "LOAD"i __ database:("FROM"i __ @Name)? filters:LoadFilters?
    orderBy:("ORDER"i __ "BY"i __ @LoadOrder|1.., Comma|)? limit:("LIMIT"i __ @Integer)? offset:("OFFSET"i __ @Integer)? {
    return { kind: 'show load', stream: stream !== null, database, filters: filters ?? [], orderBy: orderBy ?? [], limit, offset: offset ?? 0 };
  }
  / ("DESCRIBE"i / "DESC"i) __ "FUNCTION"i __ store:StoreKind properties:Properties { return { kind: 'describe files', store, properties }; }
  / ("DESCRIBE"i / "DESC"i) __ ("FUNCTION"i __)? "FILES"i __ properties:Properties { return { kind: 'describe files', store: 'files', properties }; }
  / "SHOW"i __ "TRANSACTION"i __ database:("FROM"i __ @Name)? filter:("WHERE"i __ @TransactionFilter)? {
    return { kind: 'show transaction', database, filter: filter ?? {} };
  }
  / "CANCEL"i __ "LOAD"i __ database:("FROM"i __ @Name)? filters:LoadFilters { return { kind: 'cancel load', database, filters }; }

StoreKind = word:$("S3"i / "HDFS"i) __ { return word.toLowerCase(); }

LoadSource
  = store:StoreKind access:Properties { return { store, access }; }
  // No broker process takes part, so its name means nothing.
  / "BROKER"i __ (!(("PROPERTIES"i / "COMMENT"i) __) NameOrString)? access:Properties? { return { access: access ?? [] }; }
  / what:Name { refuse(`Loading WITH ${what.toUpperCase()}`); }

TransactionFilter
  = "ID"i __ "=" _ id:Integer { return { id }; }
  / "LABEL"i __ test:("=" _ label:String { return { label }; } / labelLike:ShowPattern { return { labelLike }; }) { return test; }
  / "STATUS"i __ "=" _ status:String { return { status }; }

LoadFilters = "WHERE"i __ @LoadFilter|1..2, "AND"i __|

LoadFilter = field:$("LABEL"i / "STATE"i) __ test:("=" _ value:String { return { like: false, value }; } / value:ShowPattern { return { like: true, value }; }) {
  return { field: field.toLowerCase(), ...test };
}

LoadOrder = column:Name direction:(@("ASC"i / "DESC"i) __)? { return { column, descending: direction?.toLowerCase() === 'desc' }; }

LoadInput
  = mergeType:(word:$("APPEND"i / "MERGE"i / "DELETE"i) __ { return word.toUpperCase(); })?
    "DATA"i __ "INFILE"i __ Open uris:String|1.., Comma| Close "INTO"i __ "TABLE"i __ table:Name partitions:PartitionNames?
    format:LoadFormatClause* fields:Identifiers? pathFields:("COLUMNS"i __ "FROM"i __ "PATH"i __ "AS"i __ @Identifiers)?
    early:PrecedingFilter? derived:("SET"i __ Open @DerivedColumn|1.., Comma| Close)? late:(!{ return early; } @PrecedingFilter)?
    where:Where? deleteOn:("DELETE"i __ "ON"i __ @Expression)? sequenceField:("ORDER"i __ "BY"i __ @Name)?
    properties:TableProperties? {
    const mapping = { fields: fields ?? [], derived: derived ?? [], precedingFilter: early ?? late, where, partitions };
    const merging = { mergeType, deleteOn, sequenceField };
    return { uris, table, pathFields: pathFields ?? [], mapping, merging, options: [...format, ...(properties ?? [])] };
  }

LoadFormatClause = name:(
    "COLUMNS"i __ "TERMINATED"i __ "BY"i { return 'column_separator'; }
  / "LINES"i __ "TERMINATED"i __ "BY"i { return 'line_delimiter'; }
  / word:$("FORMAT"i / "COMPRESS_TYPE"i) __ "AS"i { return word; }
) __ value:(SeparatorString / NameOrString) { return [name, value]; }

// "\x01" is a byte here, where an ordinary string would drop the backslash.
SeparatorString = ['"] @$("\\x"i [0-9A-Fa-f]+)+ ['"] _

PrecedingFilter = "PRECEDING"i __ "FILTER"i __ @Expression

DerivedColumn = name:Name "=" _ value:Expression { return { name, value }; }

// The `columns` header of a Stream Load.
WholeLoadColumns = _ @(DerivedColumn / name:Name { return { name }; })|1.., Comma|
