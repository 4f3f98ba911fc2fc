import java.io.FileDescriptor;
import java.io.IOException;

/** The Java program of scripts.c. */
final class Shop {
    static void inner() throws IOException {
        FileDescriptor.out.sync();
    }

    static void outer() throws IOException {
        inner();
    }

    public static void main(String[] arguments) throws IOException {
        while (System.in.read() >= 0) {
            outer();
            System.out.print('.');
            System.out.flush();
        }
    }
}
