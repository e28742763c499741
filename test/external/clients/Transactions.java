import java.sql.*;

/** Usage: Transactions.java URL. Prints what two connections see as they commit, roll back and conflict. */
class Transactions {
  static String total(Connection connection) throws SQLException {
    ResultSet rows = connection.createStatement().executeQuery("SELECT COUNT(*), SUM(cents) FROM java");
    rows.next();
    return rows.getInt(1) + "/" + rows.getInt(2);
  }

  public static void main(String[] arguments) throws SQLException {
    try (Connection one = DriverManager.getConnection(arguments[0]);
        Connection two = DriverManager.getConnection(arguments[0])) {
      one.createStatement().execute("CREATE OR REPLACE TABLE java (id INT NOT NULL, cents INT) UNIQUE KEY (id)");
      one.setAutoCommit(false);
      PreparedStatement insert = one.prepareStatement("INSERT INTO java VALUES (?, 10)");
      for (int id = 0; id < 50; id++) {
        insert.setInt(1, id);
        insert.addBatch();
      }
      insert.executeBatch();
      Savepoint loaded = one.setSavepoint();
      one.createStatement().execute("DELETE FROM java WHERE id < 10");
      System.out.println("open: " + total(one) + " " + total(two));
      one.rollback(loaded);
      one.commit();
      System.out.println("committed: " + total(two));

      one.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
      one.createStatement().execute("UPDATE java SET cents = cents + 1 WHERE id = 1");
      two.createStatement().execute("UPDATE java SET cents = cents + 2 WHERE id = 1");
      try {
        one.commit();
      } catch (SQLTransactionRollbackException conflict) {
        System.out.println("conflict: " + conflict.getSQLState() + " " + total(one));
      }
    }
  }
}
