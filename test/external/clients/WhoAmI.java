import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;

/** Logs in by each of the URLs, and prints the account, or the error's number. */
public class WhoAmI {
  public static void main(String[] urls) {
    for (String url : urls) {
      try (Connection connection = DriverManager.getConnection(url)) {
        ResultSet rows = connection.createStatement().executeQuery("SELECT CURRENT_USER()");
        rows.next();
        System.out.println(rows.getString(1));
      } catch (SQLException error) {
        System.err.println(error);
        System.out.println(error.getErrorCode());
      }
    }
  }
}
