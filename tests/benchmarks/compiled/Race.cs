// Prints the least time of each side. Each round is short, so that some are not interrupted.
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.Json.Nodes;

MethodInfo readInput = typeof(Loan).GetMethod("ReadInput", BindingFlags.NonPublic | BindingFlags.Static)!;
JsonArray documents = JsonNode.Parse(File.ReadAllText("documents.json"))!.AsArray();
Loan.Input[] inputs = [.. documents.Select(document => (Loan.Input)readInput.Invoke(null, [document])!)];
int[] ourOutcomes = new int[inputs.Length], peerOutcomes = new int[inputs.Length];
long ourTime = long.MaxValue, peerTime = long.MaxValue;
for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 4;) // The JIT's last tier takes a while.
{
    ourTime = Math.Min(ourTime, MeasureOurs(inputs, ourOutcomes));
    peerTime = Math.Min(peerTime, MeasurePeer(inputs, peerOutcomes));
}
if (Peer.MustAgree && !ourOutcomes.SequenceEqual(peerOutcomes))
{
    throw new InvalidOperationException("the outcomes differ");
}
double divisor = (double)Stopwatch.Frequency * inputs.Length;
Console.WriteLine($"{ourTime / divisor} {peerTime / divisor}");

// Each side has its own loop, so that the JIT compiles it with its own profile.
static long MeasureOurs(Loan.Input[] inputs, int[] outcomes)
{
    long start = Stopwatch.GetTimestamp();
    for (int index = 0; index < inputs.Length; index++)
    {
        outcomes[index] = (int)Loan.Decide(inputs[index]);
    }
    return Stopwatch.GetTimestamp() - start;
}

static long MeasurePeer(Loan.Input[] inputs, int[] outcomes)
{
    long start = Stopwatch.GetTimestamp();
    for (int index = 0; index < inputs.Length; index++)
    {
        outcomes[index] = (int)Peer.Decide(inputs[index]);
    }
    return Stopwatch.GetTimestamp() - start;
}
