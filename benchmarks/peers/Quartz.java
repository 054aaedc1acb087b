import java.io.InputStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Properties;
import org.quartz.*;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.utils.DBConnectionManager;

/** Clustered Quartz, with jobs that each store a row. Arguments: JDBC URL, triggers, cron, threads, batch. */
public class Quartz {
    public static class StoreRow implements Job {
        public void execute(JobExecutionContext context) throws JobExecutionException {
            try (Connection connection = DBConnectionManager.getInstance().getConnection("store");
                    PreparedStatement insert = connection.prepareStatement("INSERT INTO job DEFAULT VALUES")) {
                insert.execute();
            } catch (SQLException error) {
                throw new JobExecutionException(error);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        String url = arguments[0], cron = arguments[2];
        int triggers = Integer.parseInt(arguments[1]), threads = Integer.parseInt(arguments[3]);
        try (Connection connection = DriverManager.getConnection(url);
                InputStream tables = Job.class.getResourceAsStream("impl/jdbcjobstore/tables_postgres.sql")) {
            connection.createStatement().execute(new String(tables.readAllBytes()));
            connection.createStatement().execute("CREATE TABLE job (id bigserial PRIMARY KEY)");
        }
        Scheduler scheduler = new StdSchedulerFactory(settings(url, threads, arguments[4])).getScheduler();
        for (int n = 0; n < triggers; n++) {
            scheduler.scheduleJob(
                    JobBuilder.newJob(StoreRow.class).build(),
                    TriggerBuilder.newTrigger().withSchedule(CronScheduleBuilder.cronSchedule(cron)).build());
        }
        scheduler.start();
        System.out.println("started");
    }

    static Properties settings(String url, int threads, String batch) {
        String[][] pairs = {
            {"scheduler.instanceId", "only"},
            {"scheduler.skipUpdateCheck", "true"},
            {"scheduler.batchTriggerAcquisitionMaxCount", batch},
            {"threadPool.threadCount", "" + threads},
            {"jobStore.class", "org.quartz.impl.jdbcjobstore.JobStoreTX"},
            {"jobStore.driverDelegateClass", "org.quartz.impl.jdbcjobstore.PostgreSQLDelegate"},
            {"jobStore.isClustered", "true"},
            {"jobStore.acquireTriggersWithinLock", "true"},
            {"jobStore.dataSource", "store"},
            {"dataSource.store.provider", "hikaricp"},
            {"dataSource.store.driver", "org.postgresql.Driver"},
            {"dataSource.store.URL", url},
            {"dataSource.store.user", "postgres"},
            {"dataSource.store.maxConnections", "" + (threads + 3)},
        };
        Properties settings = new Properties();
        for (String[] pair : pairs) {
            settings.put("org.quartz." + pair[0], pair[1]);
        }
        return settings;
    }
}
