class ScriptedWriter:
    """A stand-in for a vision-language model, whose replies depend on the request and the picture alone."""

    def __init__(self, fail_after=None):
        self.calls, self.fail_after = [], fail_after

    def write(self, requests, picture):
        if len(self.calls) == self.fail_after:
            raise KeyboardInterrupt
        shade = picture and sum(picture.resize((1, 1)).getpixel((0, 0)))
        self.calls.append((tuple(requests), picture and picture.tobytes()))
        return [self.reply(request, shade) for request in requests]

    def reply(self, request, shade):
        if request.score:
            return "Score: 3"
        if request.opening:
            return f"{request.opening} in this image? And more."
        if "briefly" in request.prompt:
            return f"Number {shade}."
        return f"A room of shade {shade}." + " The floor is bright. It has a" * ("detail" in request.prompt)
