PartitionStatement
  = "ALTER"i __ "TABLE"i __ table:TableName changes:PartitionChange|1.., Comma|
    (Comma { error('partitions are changed in an ALTER TABLE of their own'); })? {
    return { kind: 'alter partitions', table, changes };
  }
  / "RECOVER"i __ "PARTITION"i __ name:Name id:Integer? newName:("AS"i __ @Name)? "FROM"i __ table:TableName {
    return { kind: 'recover partition', table, name, id, newName };
  }
  / "SHOW"i __ isTemporary:Temporary "PARTITIONS"i __ "FROM"i __ table:TableName where:Where? orderBy:OrderBy? limit:Limit? {
    return { kind: 'show partitions', table, isTemporary, where, orderBy: orderBy ?? [], limit };
  }
  / "SHOW"i __ "DYNAMIC"i __ "PARTITION"i __ "TABLES"i __ database:InDatabase? { return { kind: 'show dynamic tables', database }; }

Temporary = word:("TEMPORARY"i __)? { return word !== null; }

PartitionWord = "PARTITION"i "S"i? __

PartitionList = Identifiers / name:Name { return [name]; }

// What a read or a write may name after its table.
PartitionNames = &[PpTt] isTemporary:Temporary PartitionWord names:(Identifiers / name:Identifier { return [name]; }) {
  return { names, isTemporary };
}

PartitionChange
  = "ADD"i __ isTemporary:Temporary listed:(
      PartitionWord @(Open @ListedPartition|1.., Comma| Close / batch:PartitionBatch { return [batch]; })
    / one:ListedPartition { return [one]; }
  ) before:Properties? Distribution? after:(TableProperties / Properties)? {
    return { kind: 'add partition', isTemporary, listed, properties: [...(before ?? []), ...(after ?? [])] };
  }
  / "DROP"i __ isTemporary:Temporary PartitionWord ifExists:IfExists
    (("WHERE"i __ / "START"i __ "(") { refuse('Dropping partitions other than by their names'); })? names:PartitionList force:Force {
    return { kind: 'drop partition', isTemporary, names, ifExists, force };
  }
  / "RENAME"i __ "PARTITION"i __ name:Name ("TO"i __)? newName:Name { return { kind: 'rename partition', name, newName }; }
  / "MODIFY"i __ "PARTITION"i __ names:(Open "*" _ Close { return []; } / PartitionList) "SET"i __ properties:Properties {
    return { kind: 'modify partition', names, properties };
  }
  / "REPLACE"i __ PartitionWord names:PartitionList "WITH"i __ "TEMPORARY"i __ PartitionWord temporaryNames:PartitionList
    force:Force properties:TableProperties? {
    return { kind: 'replace partition', names, temporaryNames, force, properties: properties ?? [] };
  }

PartitionClause = auto:("AUTO"i __)? "PARTITION"i __ "BY"i __ partitioning:Partitioning {
  return auto ? { ...partitioning, automatic: 'AUTO' } : partitioning;
}

Partitioning
  = method:$("RANGE"i / "LIST"i) __ Open columns:PartitionColumn|1.., Comma| Close
    listed:(Open @ListedPartition|.., Comma| Comma? Close)? {
    return { method: method.toUpperCase(), columns, listed: listed ?? [] };
  }
  / columns:(Open @PartitionColumn|1.., Comma| Close / PartitionColumn|1.., Comma|) listed:(Open @ListedPartition|.., Comma| Close)? {
    const method = columns.length === 1 && columns[0].unit ? 'RANGE' : 'LIST';
    return { method, columns, automatic: 'EXPRESSION', listed: listed ?? [] };
  }

PartitionColumn
  = "DATE_TRUNC"i __ Open @(unit:String Comma name:Name { return { name, unit }; } / name:Name Comma unit:String { return { name, unit }; }) Close
  / "TIME_SLICE"i __ Open name:Name Comma "INTERVAL"i __ count:Integer unit:TimeUnit (Comma "FLOOR"i __)? Close {
    return { name, unit, count };
  }
  / name:Word _ Open !(QueryStart / Close / ("PARTITION"i / "START"i / "FROM"i) __) {
    refuse(`Partitioning by ${name.toUpperCase()}(), and not by a column, date_trunc or time_slice,`);
  }
  / name:Name { return { name }; }

ListedPartition
  = "PARTITION"i __ ifNotExists:IfNotExists name:Name "VALUES"i __ values:(
      "LESS"i __ "THAN"i __ to:PartitionKey { return { to }; }
    / "IN"i __ Open keys:PartitionKey|1.., Comma| Close { return { keys }; }
    / "[" _ from:PartitionKey Comma to:PartitionKey Close { return { from, to }; }
  ) properties:Properties? { return { name, ifNotExists, properties, ...values }; }
  / "PARTITION"i __ IfNotExists Name &[,)] { refuse('A default partition, with no VALUES,'); }
  / PartitionBatch

PartitionBatch = word:$("FROM"i / "START"i) __ from:PartitionKey ("TO"i / "END"i) __ to:PartitionKey
  step:("INTERVAL"i __ @PartitionStep / "EVERY"i __ Open ("INTERVAL"i __)? @PartitionStep Close) {
  return { from, to, step, isStartEnd: word.toUpperCase() === 'START' };
}

PartitionStep = count:Integer unit:TimeUnit? { return unit ? `${count} ${unit.toUpperCase()}` : `${count}`; }

PartitionKey = Open @PartitionBound|1.., Comma| Close / bound:PartitionBound { return [bound]; }

PartitionBound = @(
    text:(String / sign:$"-"? digits:Number { return sign + digits; }) { return { text }; }
  / word:$("MAXVALUE"i / "NULL"i) __ { return word.toUpperCase(); }
) Counted
