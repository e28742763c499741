RoutineLoadStatement
  = "CREATE"i __ RoutineLoad job:TableName "ON"i __ table:Name mergeType:("WITH"i __ @$("APPEND"i / "MERGE"i / "DELETE"i) __)?
    clauses:RoutineLoadClauses properties:TableProperties? source:KafkaSource comment:CommentClause? {
    return { kind: 'create routine load', job, table, mergeType: mergeType?.toUpperCase() ?? 'APPEND', clauses, properties: properties ?? [], source, comment: comment ?? '' };
  }
  / "CREATE"i __ RoutineLoad TableName ("PROPERTIES"i / "FROM"i) __ { refuse('A Routine Load into several tables'); }
  / "ALTER"i __ RoutineLoad job:RoutineLoadName clauses:RoutineLoadClauses properties:TableProperties? source:KafkaSource? {
    return { kind: 'alter routine load', job, clauses, properties: properties ?? [], source: source ?? [] };
  }
  / action:$("PAUSE"i / "RESUME"i / "STOP"i) __ job:(RoutineLoad @RoutineLoadName / "ALL"i __ RoutineLoad { return null; }) {
    return { kind: 'control routine load', action: action.toUpperCase(), job };
  }
  / "SHOW"i __ RoutineLoad "TASK"i __ database:("FROM"i __ @Name)? "WHERE"i __ "JobName"i __ "=" _ name:String {
    return { kind: 'show routine load tasks', job: { database: database ?? undefined, name } };
  }
  / "SHOW"i __ "CREATE"i __ RoutineLoad ("FOR"i __)? job:TableName { return { kind: 'show create routine load', job }; }
  / "SHOW"i __ all:("ALL"i __)? RoutineLoad job:RoutineLoadName? database:("FROM"i __ @Name)? like:ShowPattern? where:Where? {
    return { kind: 'show routine load', all: all !== null, database: job?.database ?? database ?? undefined, name: job?.name, like, where };
  }

RoutineLoad = "ROUTINE"i __ "LOAD"i __

RoutineLoadName = "FOR"i __ @TableName

KafkaSource = "FROM"i __ ("KAFKA"i __ / what:Name { refuse(`A Routine Load from ${what.toUpperCase()}`); }) @Properties

// The text of each by its kind, which is how a job keeps them.
RoutineLoadClauses = clauses:(@(clause:RoutineLoadClause { return [Object.keys(clause)[0], text()]; }) Comma?)* {
  const texts = Object.fromEntries(clauses);
  if (Object.keys(texts).length < clauses.length) error('a clause is repeated');
  return texts;
}

RoutineLoadClause
  = "COLUMNS"i __ "TERMINATED"i __ "BY"i __ value:(SeparatorString / String) { return { column_separator: value }; }
  / ("ROWS"i / "LINES"i) __ "TERMINATED"i __ "BY"i __ value:(SeparatorString / String) { return { line_delimiter: value }; }
  / "COLUMNS"i __ Open columns:(DerivedColumn / name:Name { return { name }; })|1.., Comma| Close { return { columns }; }
  / precedingFilter:PrecedingFilter { return { precedingFilter }; }
  / where:Where { return { where }; }
  / partitions:PartitionNames { return { partitions }; }
  / "DELETE"i __ "ON"i __ deleteOn:Expression { return { deleteOn }; }
  / "ORDER"i __ "BY"i __ sequenceField:Name { return { sequenceField }; }

WholeRoutineLoadClauses = _ clauses:RoutineLoadClause|.., Comma| {
  const { column_separator, line_delimiter, ...others } = Object.assign({}, ...clauses);
  return { ...others, separators: Object.entries({ column_separator, line_delimiter }).filter(([, value]) => value !== undefined) };
}
