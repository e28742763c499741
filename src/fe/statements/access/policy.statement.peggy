PolicyStatement
  = "CREATE"i __ @(
      "ROW"i __ "POLICY"i __ ifNotExists:IfNotExists name:Name "ON"i __ table:TableName
      "AS"i __ how:$("RESTRICTIVE"i / "PERMISSIVE"i) __ "TO"i __ grantee:Grantee "USING"i __ sql:PolicyFormula {
        return { kind: 'create row policy', name, ifNotExists, table, grantee, isPermissive: /^p/i.test(how), sql };
      }
    / MaskPolicyWords ifNotExists:IfNotExists name:Name "ON"i __ target:MaskedColumn "TO"i __ grantee:Grantee
      "USING"i __ mask:(sql:PolicyFormula { return { sql }; } / named:Name { return { named }; }) level:("LEVEL"i __ @Integer)? {
        return { kind: 'create mask policy', name, ifNotExists, ...target, grantee, mask, level: level ?? 0 };
      }
    / "MASKING"i __ "POLICY"i __ { refuse('CREATE MASKING POLICY (use CREATE DATA MASK POLICY)'); }
    / "ROW"i __ "ACCESS"i __ "POLICY"i __ { refuse('CREATE ROW ACCESS POLICY (use CREATE ROW POLICY)'); }
  )
  / "DROP"i __ of:PolicyWords ifExists:IfExists name:Name table:("ON"i __ @TableName)? grantee:("FOR"i __ @Grantee)? {
    return { kind: 'drop policy', of, name, ifExists, table, grantee };
  }
  / "SHOW"i __ of:PolicyWords grantee:("FOR"i __ @Grantee)? { return { kind: 'show policies', of, grantee }; }

MaskPolicyWords = "DATA"i __ "MASK"i __ "POLICY"i __

PolicyWords = "ROW"i __ "POLICY"i __ { return 'row'; } / MaskPolicyWords { return 'mask'; }

MaskedColumn = path:Name|2..4, "." _| {
  const [column, name, written, catalog = null] = path.toReversed();
  return { table: { database: ownDatabase(written === undefined ? {} : databaseIn(catalog, written)), name }, column };
}

PolicyFormula = Open @PolicyText Close

PolicyText = Expression { return respelled(text(), offset(), respellings.values()).trim(); }
