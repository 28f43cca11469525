import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;

/** Takes the first free point of tic-tac-toe. */
public class Plain {
    public static void main(String[] arguments) throws Exception {
        InetAddress.getLocalHost();
        List<String> free = new ArrayList<>(List.of("a1", "b1", "c1", "a2", "b2", "c2", "a3", "b3", "c3"));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null && !line.startsWith("END"); line = input.readLine()) {
            free.remove(line);
            if (!line.equals("orange") && !free.isEmpty()) System.out.println(free.remove(0));
        }
    }
}
