import java.io.File;
import java.util.concurrent.locks.LockSupport;

public class Hook {
    public static void main(String[] arguments) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            LockSupport.parkNanos(300_000_000);
            System.out.println("the hook finished");
        }));
        try {
            new File("at-work").createNewFile();
            Thread.sleep(600_000);
        } finally {
            System.out.println("the finally block ran");
        }
    }
}
