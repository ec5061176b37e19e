import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Prints the least time of each side. Each round is short, so that some are not interrupted. */
final class Race {
    private static final long NANOSECONDS = 3_000_000_000L;

    public static void main(String[] arguments) throws Exception {
        Method readInput = Loan.class.getDeclaredMethod("readInput", Map.class);
        readInput.setAccessible(true);
        String text = Files.readString(Path.of("documents.json"));
        List<?> documents = (List<?>) new JsonReader(text).readValue();
        Loan.Input[] inputs = new Loan.Input[documents.size()];
        for (int index = 0; index < inputs.length; index++) {
            inputs[index] = (Loan.Input) readInput.invoke(null, documents.get(index));
        }
        int[] ourOutcomes = new int[inputs.length];
        int[] peerOutcomes = new int[inputs.length];
        long ourTime = Long.MAX_VALUE;
        long peerTime = Long.MAX_VALUE;
        for (long start = System.nanoTime(); System.nanoTime() - start < NANOSECONDS; ) {
            ourTime = Math.min(ourTime, measureOurs(inputs, ourOutcomes));
            peerTime = Math.min(peerTime, measurePeer(inputs, peerOutcomes));
        }
        if (Peer.MUST_AGREE && !Arrays.equals(ourOutcomes, peerOutcomes)) {
            throw new AssertionError("the outcomes differ");
        }
        System.out.println(ourTime / 1e9 / inputs.length + " " + peerTime / 1e9 / inputs.length);
    }

    // Each side has its own loop, so that the JIT compiles it with its own profile.
    private static long measureOurs(Loan.Input[] inputs, int[] outcomes) {
        long start = System.nanoTime();
        for (int index = 0; index < inputs.length; index++) {
            outcomes[index] = toInteger(Loan.decide(inputs[index]));
        }
        return System.nanoTime() - start;
    }

    private static long measurePeer(Loan.Input[] inputs, int[] outcomes) {
        long start = System.nanoTime();
        for (int index = 0; index < inputs.length; index++) {
            outcomes[index] = toInteger(Peer.decide(inputs[index]));
        }
        return System.nanoTime() - start;
    }

    private static int toInteger(Enum<?> outcome) {
        return outcome.ordinal();
    }

    private static int toInteger(double outcome) {
        return (int) outcome;
    }

    // JsonReader
}
