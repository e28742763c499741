AccountStatement
  = IdentityStatement
  / "CREATE"i __ @(
      "USER"i __ ifNotExists:IfNotExists user:User identified:Identified? roles:("DEFAULT"i __ "ROLE"i __ @RoleNames)?
      comment:CommentClause? {
        return { kind: 'create user', user, ifNotExists, identified: identified ?? '', roles: roles ?? [], comment: comment ?? '' };
      }
    / "ROLE"i __ ifNotExists:IfNotExists name:NameOrString comment:CommentClause? {
        return { kind: 'create role', name, ifNotExists, comment: comment ?? '' };
      }
  )
  / "ALTER"i __ "USER"i __ ifExists:IfExists user:UserOrSelf identified:Identified {
    return { kind: 'identify user', user, ifExists, identified, isPasswordOnly: false };
  }
  / "SET"i __ @(
      "PASSWORD"i __ user:("FOR"i __ @UserOrSelf)? "=" _ password:("PASSWORD"i __ Open @String Close / String) {
        return { kind: 'identify user', user, ifExists: false, identified: password, isPasswordOnly: true };
      }
    / "PROPERTY"i __ user:PropertyOwner? properties:(@String "=" _ @(String / Number))|1.., Comma| {
        return { kind: 'set property', user, properties };
      }
  )
  / "DROP"i __ @(
      "USER"i __ ifExists:IfExists user:User { return { kind: 'drop user', user, ifExists }; }
    / "ROLE"i __ ifExists:IfExists name:NameOrString { return { kind: 'drop role', name, ifExists }; }
  )
  / "GRANT"i __ what:Granted "TO"i __ grantee:Grantee { return { ...what, grantee, revoke: false }; }
  / "REVOKE"i __ what:Granted "FROM"i __ grantee:Grantee { return { ...what, grantee, revoke: true }; }
  / "SHOW"i __ @(
      "ALL"i __ "GRANTS"i __ { return { kind: 'show all grants' }; }
    / "GRANTS"i __ user:("FOR"i __ @UserOrSelf)? { return { kind: 'show grants', user }; }
    / "ROLES"i __ { return { kind: 'show roles' }; }
    / "PROPERTY"i __ user:PropertyOwner? filter:ShowFilter { return { kind: 'show property', user, filter }; }
  )
  / "FLUSH"i __ "PRIVILEGES"i __ { return { kind: 'flush privileges' }; }

User = name:NameOrString host:("@" _ @(String / @$[A-Za-z0-9_.:%-]+ _ / Name))? {
  // An empty host would name a role.
  return { name, host: host?.toLowerCase() || '%' };
}

UserOrSelf = ("CURRENT_USER"i __ (Open Close)? / "USER"i __ Open Close) { return null; } / User

PropertyOwner = "FOR"i __ @NameOrString

// Every account can log in by either method.
PasswordMethod = method:Name {
  if (!/^(mysql_native|caching_sha2)_password$/i.test(method)) refuse('That authentication method');
}

RoleNames = NameOrString|1.., Comma|

Grantee = "ROLE"i __ name:NameOrString { return { name, host: '' }; } / ("USER"i __ &NameOrString)? @User

Granted
  = privileges:GrantedPrivilege|1.., Comma| "ON"i __ target:GrantTarget {
    return { kind: 'grant privileges', privileges, ...target };
  }
  / ("ROLE"i __ !(("TO"i / "FROM"i) __))? roles:RoleNames { return { kind: 'grant roles', roles }; }

GrantedPrivilege = word:Name ("PRIVILEGES"i __)? columns:Identifiers? { return { word, columns }; }

GrantTarget
  = ComputeGroupWords name:GrantName { return { scope: 'compute group', path: [name] }; }
  / ("WORKLOAD"i / "RESOURCE"i) __ "GROUP"i __ name:GrantName { return { scope: 'workload group', path: [name] }; }
  / ("TABLE"i __ &GrantName !("TO"i __))? path:GrantName|1..3, "." _| { return { scope: 'data', path }; }

GrantName = "*" _ { return '*'; } / name:NameOrString { return name === '%' ? '*' : name; }
