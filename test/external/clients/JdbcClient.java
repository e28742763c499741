import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Usage: JdbcClient.java URL ID. Writes one row, then prints it and its types as JDBC reads them back. */
class JdbcClient {
  public static void main(String[] arguments) throws SQLException {
    try (Connection connection = DriverManager.getConnection(arguments[0])) {
      long id = Long.parseLong(arguments[1]);
      PreparedStatement insert = connection.prepareStatement("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)");
      insert.setLong(1, id);
      insert.setCharacterStream(2, new java.io.StringReader("it's \\ long"));
      insert.setBigDecimal(3, new BigDecimal("-0.50"));
      insert.setDate(4, java.sql.Date.valueOf("2024-02-29"));
      insert.setTimestamp(5, Timestamp.valueOf("2024-02-29 01:02:03.004"));
      insert.setNull(6, Types.DOUBLE);
      System.out.println(insert.executeUpdate());

      PreparedStatement select = connection.prepareStatement("SELECT * FROM items WHERE id = ? LIMIT ?");
      select.setLong(1, id);
      select.setInt(2, 10);
      ResultSet rows = select.executeQuery();
      while (rows.next()) {
        for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
          System.out.println(rows.getMetaData().getColumnTypeName(column) + " " + rows.getObject(column));
        }
      }

      Statement limited = connection.createStatement();
      limited.setMaxRows(1);
      limited.setQueryTimeout(60);
      ResultSet first = limited.executeQuery("SELECT 'first' AS v UNION ALL SELECT 'second' ORDER BY v");
      while (first.next()) System.out.println(first.getString(1));

      ResultSet columns = connection.getMetaData().getColumns("shop", null, "items", "%");
      List<String> names = new ArrayList<>();
      while (columns.next()) names.add(columns.getString("COLUMN_NAME"));
      System.out.println(names + " " + connection.isValid(60));
    }
  }
}
