// Kerberos and LDAP. These are tried before the statements of account.statement.peggy that start alike.
IdentityStatement
  = "GRANT"i __ what:GroupRoles "TO"i __ group:ExternalGroup { return { ...what, group, revoke: false }; }
  / "REVOKE"i __ what:GroupRoles "FROM"i __ group:ExternalGroup { return { ...what, group, revoke: true }; }
  / ("GRANT"i / "REVOKE"i) __ Granted ("TO"i / "FROM"i) __ ExternalGroup {
    refuse('Granting anything but a role or a tenant to an external group');
  }
  / "SHOW"i __ @(
      "GRANTS"i __ "FOR"i __ group:ExternalGroup { return { kind: 'show external groups', group }; }
    / "EXTERNAL"i __ "GROUPS"i __ { return { kind: 'show external groups', group: null }; }
    / "EXTERNAL"i __ "USERS"i __ { return { kind: 'show external users' }; }
  )
  / "SET"i __ "LDAP_ADMIN_PASSWORD"i __ { refuse('SET LDAP_ADMIN_PASSWORD (give the FEs BULKHEAD_LDAP_ADMIN_PASSWORD)'); }
  / "REFRESH"i __ "LDAP"i __ all:("ALL"i __)? user:(!{ return all; } "FOR"i __ @NameOrString)? {
    return { kind: 'refresh ldap', all: all !== null, user };
  }

GroupRoles
  = "TENANT"i __ !(("TO"i / "FROM"i) __) name:NameOrString { return { kind: 'grant group roles', roles: [name], isTenant: true }; }
  / ("ROLE"i __ !(("TO"i / "FROM"i) __))? roles:RoleNames { return { kind: 'grant group roles', roles, isTenant: false }; }

ExternalGroup = "EXTERNAL"i __ "GROUP"i __ @NameOrString

// A password, or else who vouches for the user. VIA and USING are MariaDB's words.
Identified = "IDENTIFIED"i __ @(
    ("WITH"i / "VIA"i) __ method:ExternalMethod name:(("AS"i / "USING"i / "BY"i) __ @String)? { return { method, name }; }
  / ("WITH"i __ PasswordMethod)? "BY"i __ @String
)

ExternalMethod
  = name:NameOrString &{ return /^(authentication_kerberos|kerberos|gssapi)$/i.test(name); } { return 'kerberos'; }
  / name:NameOrString &{ return /^(authentication_ldap_simple|ldap)$/i.test(name); } { return 'ldap'; }
