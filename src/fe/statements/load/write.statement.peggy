{{
import { constantRowsLength } from '../fe/sql/constant-rows.ts';
}}

WriteStatement
  = "INSERT"i __ overwrite:("OVERWRITE"i __ (("TABLE"i / "INTO"i) __)? { return true; } / ("INTO"i __)? { return false; })
    ("IGNORE"i __ { refuse('INSERT IGNORE'); })? table:TableName partitions:WrittenPartitions?
    label:("WITH"i __ "LABEL"i __ @NameOrString)?
    columns:(!(Open QueryStart) @(Identifiers / Open Close { return null; }))? source:InsertSource
    ("ON"i __ "DUPLICATE"i __ { refuse('ON DUPLICATE KEY UPDATE'); })? {
    if (columns && source.columns) error('INSERT ... SET takes no list of columns');
    if (partitions === '*' && !overwrite) error('PARTITION (*) is for INSERT OVERWRITE');
    return { kind: 'insert', overwrite, table, partitions, label, columns, ...source };
  }
  / "TRUNCATE"i __ ("TABLE"i __)? table:TableName partitions:PartitionNames? { return { kind: 'truncate', table, partitions }; }
  / "REPLACE"i __ { refuse('REPLACE (an INSERT into a UNIQUE KEY table replaces)'); }

WrittenPartitions = &[PpTt] @(
    PartitionWord Open @("*" _ Close { return '*'; } / Name "=" { refuse('Choosing a partition by its values, and not its name,'); })
  / PartitionNames
)

NoPartitions = (("TEMPORARY"i __)? "PARTITION"i "S"i? __ &("(" / Identifier) { refuse('Naming a partition here'); })?

InsertSource
  = ("VALUES"i / "VALUE"i) __ rows:(ConstantRows / ValuesRow)|1.., Comma| { return { rows }; }
  / "SET"i __ items:(@Name "=" _ @("DEFAULT"i __ { return { kind: 'default' }; } / Expression))|1.., Comma| {
    return { columns: items.map(([name]) => name), rows: [items.map(([, value]) => value)] };
  }
  / "BY"i __ "NAME"i __ { refuse('INSERT ... BY NAME'); }
  / !("VALUES"i __) query:Query { return { query }; }

// Left as text, for WholeValuesRows.
ConstantRows = @$&{ const length = constantRowsLength(input, offset(), ansiQuotes); peg$currPos += length; return length > 0; } _ Counted

WholeValuesRows = ValuesRow|1.., Comma|

ValuesRow = (&[Rr] "ROW"i __)? Open @(@(PlainLiteral / LiteralCell) CountedConstant / Expression)|.., Comma| Close

// Constants skip the rules for expressions.
LiteralCell = @(
    "NULL"i __ { return { kind: 'null' }; }
  / "DEFAULT"i __ { return { kind: 'default' }; }
  / value:StringValue { return syntax.text(value); }
  / sign:$"-"? digits:Number { return { kind: 'number', text: sign + digits }; }
) &[,)]
