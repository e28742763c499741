import java.sql.*;
import java.util.*;

/** Usage: Batch.java URL ROWS. Each line of its input is a table, then `commit` or `auto`, then the driver's options. */
class Batch {
  /** This driver sends no bulk command if a parameter is NULL in only some rows. */
  static void add(PreparedStatement insert, int id, String note) throws SQLException {
    insert.setInt(1, id);
    insert.setString(2, note);
    insert.setTimestamp(3, Timestamp.valueOf("2024-02-29 01:02:03.004"));
    insert.addBatch();
  }

  static String run(String url, String table, boolean inTransaction, int rows) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url)) {
      connection.setAutoCommit(!inTransaction);
      PreparedStatement insert = connection.prepareStatement("INSERT INTO " + table + " VALUES (?, ?, ?)");
      for (int id = 1; id <= rows; id++) add(insert, id, "it's \\ " + id);
      int done = insert.executeBatch().length;
      if (inTransaction) connection.commit();
      add(insert, -1, "fits");
      add(insert, -2, "is too long for its column");
      try {
        insert.executeBatch();
        return "the bad row was taken";
      } catch (BatchUpdateException error) {
        if (inTransaction) connection.rollback();
        return done + " " + error.getErrorCode() + " " + Arrays.toString(error.getUpdateCounts());
      }
    }
  }

  public static void main(String[] arguments) throws SQLException {
    for (Scanner input = new Scanner(System.in); input.hasNext(); ) {
      String table = input.next();
      boolean inTransaction = input.next().equals("commit");
      System.out.println(run(arguments[0] + "&" + input.next(), table, inTransaction, Integer.parseInt(arguments[1])));
    }
  }
}
